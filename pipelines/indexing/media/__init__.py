"""The words that audio and video get from the pages that play them and from their subtitles."""
