"""The Lanes view: what every lane did at every step."""
