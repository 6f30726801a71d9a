"""Speed, and nothing else: kernels, layouts of tokens, chunks of lines, and threads. It knows no site and no key."""
