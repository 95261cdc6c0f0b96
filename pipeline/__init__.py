"""Moodvane: sentiment for comment streams, corrected by what each thread or topic has been saying."""
