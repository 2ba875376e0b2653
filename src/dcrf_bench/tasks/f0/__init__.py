"""F0 in hertz, with rests: of one lead in `melody`, and of each voice in `ensemble`."""
