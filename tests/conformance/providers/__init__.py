"""Loopback stand-ins for hosted providers, written from their documentation. None was run against them."""
