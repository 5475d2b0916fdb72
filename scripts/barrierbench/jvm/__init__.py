"""The models beside a real HotSpot."""
