return find_earlier()
