"""Scan, probability, mask, measurements, files: the steps that every interface shares."""
