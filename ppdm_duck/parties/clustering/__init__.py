"""Multi-party clustering: EM for a Gaussian mixture, with secure sums over the sites' rows."""
