"""Operations on an archive: init, status, takedowns and schedules."""
