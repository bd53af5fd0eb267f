"""What every layer uses: errors, states, random generators and typed options."""
