"""What the commands do: submit, evaluate, score, compare and export."""
