"""Function words and grammar, a module for each language."""

from . import de, en, es, fr

LANGUAGES = (en.LANGUAGE, es.LANGUAGE, de.LANGUAGE, fr.LANGUAGE)
