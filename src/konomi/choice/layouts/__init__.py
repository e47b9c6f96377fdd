"""The ways people store choices, each read into the same `Offers`."""
