"""Turns a translated program into code for this processor, keeps that code on disk, and runs it."""
