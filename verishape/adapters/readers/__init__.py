"""A reader for each kind of native model. It takes the fitted object and the user's hints, and gives a `Native`.

`catalogue` says which class has which reader. A new reader needs an entry there, and nothing else.
"""
