"""From bytes to raw tables, by each format's specification. Nothing here guesses."""
