"""The checks that every dataset passes before a study starts. No loader imports them."""
