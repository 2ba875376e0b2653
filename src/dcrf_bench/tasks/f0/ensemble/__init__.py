"""The F0 and rests of each voice of a duet, trio or quartet."""
