"""AES in other processes: C#, Visual Basic, Java and the `openssl` command."""
