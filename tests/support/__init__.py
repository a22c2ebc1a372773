"""What tests share: synthetic posts, the installed command, real servers."""
