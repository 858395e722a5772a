"""The paper's seven models on a rooted tree."""
