//! What a model is told beside the request. Internal to errand: no stability is promised.
