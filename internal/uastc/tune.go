package uastc

func tune(_ string, v float32) float32 { return v }
