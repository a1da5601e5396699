title: Performance Analysis of Network Efficiency Based on Multi-Level Encryption Algorithms
authors: [Heba Aldabagh, Omar Ibrahim Alsaif, Younis Anas Younis]
short: Aldabagh et al.
journal: NTU Journal of Engineering and Technology
year: 2026
