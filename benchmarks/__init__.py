"""Times `mirror` beside its peers, and checks what each one leaves. Run `python -m benchmarks --help`."""
