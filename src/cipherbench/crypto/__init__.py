"""The cipher library: `Cipher`, the catalog of ciphers, the back ends and the kernels. It times nothing."""
