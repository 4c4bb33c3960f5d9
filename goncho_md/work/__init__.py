"""What agents keep about their work and the people in it: handoffs, sessions, cards, actions, notes."""
