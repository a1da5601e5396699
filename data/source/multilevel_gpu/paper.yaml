title: Performance Analysis of Network Efficiency Based on Multi-Level Encryption Algorithms
authors: [Heba Aldabagh, Omar Ibrahim Alsaif, Younis Anas Younis]
short: Aldabagh et al.
published: NTU Journal of Engineering and Technology, 2026
