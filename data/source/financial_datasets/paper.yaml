title: Performance Analysis of Symmetric Encryption Algorithms for Enhancing Data Security
authors: [M. Pravallika, P. Bhargavi]
short: Pravallika and Bhargavi
journal: Journal of Vibration Engineering
