"""A model drawn as boxes and branches: SVG, PNG and DOT."""
