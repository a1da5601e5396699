"""What a study's samples depend on, so that it is measured again only when one of those things changes.

`design` gathers those things into one digest. It takes the user's own code and data from `user_files`, and
the code of this package from `used_code`, which searches the definitions that `package_modules` has read.
`origin` records that digest beside the samples.
"""
