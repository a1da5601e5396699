title: "Performance Analysis of Encryption and Decryption Techniques: Exploring Speed, Efficiency, and Use Cases Across Key Sizes, File Sizes, and Batch Processing"
authors: [Beck Schemenauer]
short: Schemenauer
published: An undated report
