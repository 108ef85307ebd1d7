pub fn bench() -> crate::Result<()> {
    crate::workspace::build_release().map(drop)
}
