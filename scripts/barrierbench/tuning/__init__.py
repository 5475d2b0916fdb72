"""The speed targets, each as a ratio of figures that one run measured."""
