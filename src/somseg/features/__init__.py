"""What is measured at each pixel: colour, saliency, texture, local histograms."""
