"""Reading audio, its spectra, effects, synthesis and playback."""
