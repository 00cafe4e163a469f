def clean_up(p):
    pass
