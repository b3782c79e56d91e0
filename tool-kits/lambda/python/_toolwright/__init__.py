"""What runs inside the sandbox. The application trusts none of it, since the user's code can change all of it."""
