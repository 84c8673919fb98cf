"""Access rules in force, and the captures that they let a visitor see."""
