struct request {
    const char *key;
    int seats;
};

int licence_seats(struct request request, const double *discount);
