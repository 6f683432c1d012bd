"""The course as static pages, which work from a folder with no network."""
