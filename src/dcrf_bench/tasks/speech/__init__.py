"""Speech recognition by the classic recipe: GMM-HMMs, a DNN-HMM, and sequence training."""
