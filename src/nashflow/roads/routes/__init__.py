"""Routes as one prefix tree per origin: storing, pricing, listing and discovering them."""
