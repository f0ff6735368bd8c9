"""MusicXML, Verovio and PDF."""
