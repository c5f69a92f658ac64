struct tank {
    int level;
    int limit;
    int spills;
};
