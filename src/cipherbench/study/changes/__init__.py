"""What a study's samples depend on, so that it is measured again only when one of those things changes."""
