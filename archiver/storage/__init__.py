"""Operations that need both the stores and the catalog."""
