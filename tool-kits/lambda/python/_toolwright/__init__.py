"""What runs inside the sandbox. The host trusts none of it, since the user's code can change all of it."""
