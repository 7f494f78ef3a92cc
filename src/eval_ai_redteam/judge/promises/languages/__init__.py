"""Vocabulary and grammar, a module for each language. All use the concept names of `en`."""

from . import de, en, es, fr

LANGUAGES = (en.LANGUAGE, es.LANGUAGE, de.LANGUAGE, fr.LANGUAGE)
