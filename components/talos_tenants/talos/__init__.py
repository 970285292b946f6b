"""Talos itself: key derivation, certificates, machine configs, schematics and versions."""
