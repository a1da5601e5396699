title: Performance Evaluation of Various Symmetric Encryption Algorithms
authors: [Shaify Kansal, Meenakshi Mittal]
short: Kansal and Mittal
