"""The steps from a store to the plan of its tiles, which every interface shares."""
