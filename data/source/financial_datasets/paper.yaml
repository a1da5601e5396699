title: Performance Analysis of Symmetric Encryption Algorithms for Enhancing Data Security
authors: [M. Pravallika, P. Bhargavi]
short: Pravallika and Bhargavi
published: Journal of Vibration Engineering
